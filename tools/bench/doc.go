// Package bench holds the benchmarks that `make bench` runs. All but the agent's drive the real Terraform, with the provider
// installed as users install it, against simulated BMCs. Each judges by a ratio within the one run.
package bench
