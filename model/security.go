package model

// Security holds connection settings as the client spells them in its own flat
// configuration: security.protocol, ssl.* and sasl.*, in Java's or librdkafka's
// names. The values include secrets, so it prints and marshals as a placeholder.
type Security map[string]string

const hidden = "[hidden]"

// String hides the values.
func (Security) String() string { return hidden }

// GoString hides the values.
func (Security) GoString() string { return hidden }

// MarshalText hides the values.
func (Security) MarshalText() ([]byte, error) { return []byte(hidden), nil }
