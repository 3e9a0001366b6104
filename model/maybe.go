package model

// Number is a quantity that can be measured.
type Number interface {
	~int | ~int64 | ~float64
}

// Maybe is a quantity that may be unknown. The zero value is unknown.
type Maybe[T Number] struct {
	Value T
	Known bool
}

// Some returns a known quantity.
func Some[T Number](value T) Maybe[T] { return Maybe[T]{Value: value, Known: true} }

// Or returns the quantity, or fallback when it is unknown.
func (m Maybe[T]) Or(fallback T) T {
	if m.Known {
		return m.Value
	}
	return fallback
}
