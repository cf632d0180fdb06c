package main

func Example() {
	main()
	// Output:
	// ord_1 is placed: true
	// ord_2 is placed: false
	// The stand-in accepted: Your receipt for ord_1
}
