module github.com/lodestar-verifier/lodestar

go 1.26.0

require (
	github.com/klauspost/compress v1.20.5
	github.com/x448/float16 v0.8.4
)

require gonum.org/v1/gonum v0.17.0

require (
	golang.org/x/image v0.48.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.50.0
	golang.org/x/text v0.44.0
)

require google.golang.org/protobuf v1.36.12
