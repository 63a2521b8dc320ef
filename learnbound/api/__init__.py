"""The public functions and their result types. They validate arguments and call the inner packages."""
