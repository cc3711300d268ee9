package main

import (
	"fmt"
	"slices"
)

// choice is a flag that takes one of a few values, which shell completion can list.
type choice struct {
	values []string
	store  func(string)
}

func oneOf[T ~string](target *T, values ...T) *choice {
	c := &choice{store: func(value string) { *target = T(value) }}
	for _, value := range values {
		c.values = append(c.values, string(value))
	}
	return c
}

func (c *choice) Set(value string) error {
	if !slices.Contains(c.values, value) {
		return fmt.Errorf("it must be one of %v", c.values)
	}
	c.store(value)
	return nil
}

// String is empty, as a flag's usage text names its default.
func (*choice) String() string { return "" }
