"""Testing runs on different questions against each other, such as two days of traffic."""
