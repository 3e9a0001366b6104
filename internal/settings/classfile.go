package settings

import "strconv"

const listenerType = "Lorg/springframework/kafka/annotation/KafkaListener;"

// classFile reads the annotations of a compiled class, as chapter 4 of the Java
// Virtual Machine Specification lays it out. Past the end it reads zeros.
type classFile struct {
	data []byte
	// constants holds the strings of the constant pool, and its integers as booleans.
	constants map[int]string
	depth     int
	found     []map[string][]string
}

// listenersIn returns the attributes of each @KafkaListener on a class or its methods.
func listenersIn(data []byte) []map[string][]string {
	c := classFile{data: data, constants: map[int]string{}}
	if string(c.take(4)) != "\xca\xfe\xba\xbe" {
		return nil
	}
	c.take(4) // version
	c.pool()
	c.take(6)               // flags, this class, its superclass
	c.take(2 * c.number(2)) // interfaces
	for range 2 {           // fields, then methods
		c.repeat(func() {
			c.take(6)
			c.attributes()
		})
	}
	c.attributes()
	return c.found
}

func (c *classFile) take(n int) []byte {
	n = max(0, min(n, len(c.data)))
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *classFile) number(size int) (n int) {
	for _, b := range c.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

func (c *classFile) constant() string { return c.constants[c.number(2)] }

// repeat reads a count, and calls read that many times.
func (c *classFile) repeat(read func()) {
	for n := c.number(2); n > 0 && len(c.data) > 0; n-- {
		read()
	}
}

func (c *classFile) pool() {
	for i, count := 1, c.number(2); i < count && len(c.data) > 0; i++ {
		switch c.number(1) {
		case 1: // Utf8
			c.constants[i] = string(c.take(c.number(2)))
		case 3: // Integer
			c.constants[i] = strconv.FormatBool(c.number(4) != 0)
		case 5, 6: // Long and Double take two places
			c.take(8)
			i++
		case 7, 8, 16, 19, 20:
			c.take(2)
		case 15:
			c.take(3)
		default:
			c.take(4)
		}
	}
}

func (c *classFile) attributes() {
	c.repeat(func() {
		name, body := c.constant(), c.take(c.number(4))
		if name == "RuntimeVisibleAnnotations" {
			rest := c.data
			c.data = body
			c.repeat(c.annotation)
			c.data = rest
		}
	})
}

func (c *classFile) annotation() {
	kind, attributes := c.constant(), map[string][]string{}
	c.repeat(func() {
		name := c.constant()
		attributes[name] = c.element()
	})
	if kind == listenerType {
		c.found = append(c.found, attributes)
	}
}

func (c *classFile) element() (values []string) {
	if c.depth++; c.depth > maxDepth {
		c.data = nil
	}
	defer func() { c.depth-- }()
	switch c.number(1) {
	case '@': // as in the container of a repeated annotation
		c.annotation()
	case '[':
		c.repeat(func() { values = append(values, c.element()...) })
	case 'e':
		c.take(4)
	default:
		values = []string{c.constant()}
	}
	return values
}
