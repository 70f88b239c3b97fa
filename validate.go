package lodestar

// Validate returns the error that [Verify] would give for options that are out of range or at odds, so
// that a caller can learn of it before loading any file.
func (o Options) Validate() error {
	_, err := o.config()
	return err
}
