// The Kubernetes provider plugin, for machines that can reach a Go module proxy but not Pulumi's downloads.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

// Set by the linker, so that the version has one home: the toolchain's installer.
var version string

func main() {
	provider.Serve("kubernetes", version, []byte(`{"name":"kubernetes"}`), []byte(`{}`))
}
