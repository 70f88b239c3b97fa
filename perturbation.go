package lodestar

// A Perturbation moves the samples of a data set of images in another way than by an epsilon: under a patch, or with
// the light. The zero value is neither. Package perturb builds the same regions for a single image.
type Perturbation struct {
	// Patch is the side of a square of pixels that may lie anywhere and hold anything.
	Patch int `json:"patch,omitempty"`
	// Each value x becomes (1 + c)·x + b, clipped to [0, 1], for one b within ±Brightness and one c within ±Contrast.
	Brightness float64 `json:"brightness,omitempty"`
	Contrast   float64 `json:"contrast,omitempty"`
}
