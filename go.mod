module github.com/lodestar-verifier/lodestar

go 1.26
