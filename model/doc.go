// Package model holds the types that flow from the collectors through the
// advisor to metrics, logs and reports. It does no I/O.
//
// A published value is never changed, so it can be shared without locks.
// What may be unknown is a Maybe or a nil pointer, never 0, -1 or NaN.
package model
