package main

func Example() {
	main()
	// Output:
	// No such account: 200 Check your mail. If nothing comes in 5 minutes, ask again.
	// Bird sends it, and answers 500: 200 Check your mail. If nothing comes in 5 minutes, ask again.
	// Bird refuses the API key: 503 We could not send the mail. Please try again.
	// The stand-in accepted 1 email.
}
