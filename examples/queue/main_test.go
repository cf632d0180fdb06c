package main

func Example() {
	main()
	// Output:
	// The run has failed: not_executed
	// The job waits 5s.
	// The job is done, with 1 id.
	// The stand-in accepted 1 email.
}
