package main

func Example() {
	main()
	// Output: The receipt is sent. The stand-in accepted 1 email.
}
