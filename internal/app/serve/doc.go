// Package serve answers the Python package over a pair of pipes.
//
// The only state is the loaded models. Whatever else a later call needs, such as the outcome that a page draws, the
// client keeps and sends again, so it outlives the process and can go to another.
//
// # Frames
//
// The client starts "lodestar serve" and talks to it on standard input and output. A frame is a count of parts as a
// uint32, the length of each as a uint64, and then their bytes. All numbers are little-endian. Part 0 is a JSON
// object, and the others are files or arrays of float64 in row-major order. A frame may hold 16 GiB.
//
// The server's first frame is the greeting below, and a client of another protocol goes no further. The client starts
// a call under an ID that is not in use, and any number may run at once. The call "drop" stops the call of that ID
// and frees any model that it loaded. A result or an error ends a call.
//
//	server  {"protocol": 1, "version": "0.2.0"}
//	client  {"id": 7, "call": "verify", "args": {...}}
//	client  {"id": 7, "call": "drop"}
//	server  {"id": 7, "progress": {"done": 90, "unit": "samples", "share": 0.9}}
//	server  {"id": 7, "warning": "..."}
//	server  {"id": 7, "result": {...}}
//	server  {"id": 7, "error": "...", "kind": "input"}
//
// The other kinds of error are missing, rejected, timeout and internal. An argument refers to a part by its number,
// and a result by {"$floats": 1} or {"$bytes": 1}. The server ends when its input does, so it cannot outlive the
// client.
//
// # Calls
//
// The table handlers lists the calls. The arguments of each are the fields of the struct that its handler takes, and
// an unknown argument is an error. The handle of a model is the ID of its "load". A result carries an opaque record,
// which the client sends back to have a page drawn.
//
// A question names a model for each run, and has either the text of a VNN-LIB file or a list of the nodes of package
// condition. The server works out the entries that are read, in rationals, and negates the condition.
//
// # Adding a question
//
// Write a function of a [call] and a struct of arguments, and add its row to handlers. Then add a method to
// python/lodestar/_model.py that passes its arguments to _ask. A new kind of region is a node in condition/region.go
// and a Region in python/lodestar/_region.py. Raise the version on both sides if an older client would misread a
// change.
package serve
