// Package acceptance tests and times the library from outside, through package lodestar alone. It has no code
// but its tests.
package acceptance
