package main

func Example() {
	main()
	// Output:
	// ord_1 is shipped: true
	// ord_2 is shipped: false
	// The stand-in accepted 1 email.
}
