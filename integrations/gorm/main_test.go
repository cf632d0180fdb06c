package main

func Example() {
	main()
	// Output:
	// ord_1 is placed: true
	// ord_2 is placed: true
	// ord_3 is placed: false
	// The stand-in accepted 2 emails.
}
