module github.com/lodestar-verifier/lodestar

go 1.26.0

require (
	github.com/klauspost/compress v1.20.5
	github.com/x448/float16 v0.8.4
)

require gonum.org/v1/gonum v0.17.0

require (
	golang.org/x/text v0.44.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)
