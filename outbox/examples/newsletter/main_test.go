package main

func Example() {
	main()
	// Output:
	// 250 subscribers: 249 accepted, 1 rejected. The stand-in has 249 emails.
	// 251 subscribers: 250 accepted, 1 rejected. The stand-in has 250 emails.
}
