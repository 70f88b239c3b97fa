package onnx

// Recognize reports whether data is a whole ONNX model, be it one that Lodestar cannot translate.
func Recognize(data []byte) bool {
	var d decoder
	d.model(data)
	return d.err == nil
}

// RecognizeTensor reports whether data is a whole TensorProto with entries of its own.
func RecognizeTensor(data []byte) bool {
	var d decoder
	t := d.tensor(data)
	return d.err == nil && t.typ != 0 && len(t.raw)+len(t.ints) > 0
}
