// Package robustness runs deployments of real processes through faults, and checks what their clients saw.
// docs/robustness.md describes it. Its tests take minutes, so they are behind the build tag robustness:
//
//	make robustness BACKEND=postgres SEED=7
package robustness
