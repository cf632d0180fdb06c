package main

func Example() {
	main()
	// Output: The stand-in accepted 2 emails.
}
