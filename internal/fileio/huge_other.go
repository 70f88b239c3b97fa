//go:build !linux

package fileio

func adviseHugePages([]byte) {}
