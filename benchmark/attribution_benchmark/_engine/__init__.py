"""Running a request. Each stage has a folder: plan, train, certify, explain and score."""
