package program

// Seal appends a checksum, and Integer applies an operation on integers.
var Seal, Integer = seal, (*Expr).Fold
