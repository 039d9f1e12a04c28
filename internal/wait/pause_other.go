//go:build !(amd64 || arm64) || purego

package wait

func pause() {}
