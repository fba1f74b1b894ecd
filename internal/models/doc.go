// Package models holds the networks that the examples and the benchmark run. Each is a plain struct
// on the public API, in one file that can be copied into a program. Fields bear the names under which
// the published weights are stored, and T is the type in which a model computes.
package models
