package main

func Example() {
	main()
	// Output:
	// The reply's event came more than once: true
	// Stored "Yes", which answers "reminder/visit_7"
	// Stored "Where do I park?", which answers ""
	// The stand-in accepted: Will you come at 9? Reply YES.
	// The stand-in accepted: Thank you. See you then.
}
