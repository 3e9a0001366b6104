package settings

import (
	"strings"

	"github.com/polltune/polltune/model"
)

// addLoginFiles records the JAAS and Kerberos files that the JVM's system properties name.
func (s *store) addLoginFiles(security model.Security) {
	for property, key := range map[string]string{
		"java.security.auth.login.config": "sasl.jaas.location",
		"java.security.krb5.conf":         "sasl.kerberos.config.location",
	} {
		// A second "=" makes the file the JVM's only one.
		if location := strings.TrimPrefix(s.lookup(property), "="); location != "" {
			security[key] = location
		}
	}
}

// locateStores makes the paths of key stores and certificates ones that polltune can open.
func (r *reader) locateStores(consumer *model.Consumer) {
	for _, key := range sortedKeys(consumer.Security) {
		location := consumer.Security[key]
		switch {
		case !strings.HasSuffix(key, ".location") && key != "sasl.kerberos.keytab" || location == "" || location == "probe":
		case strings.HasPrefix(location, "classpath:"):
			consumer.Notes = append(consumer.Notes, key+" is inside the application's jar: give a copy's path in a later --consumer-config file")
		case r.onDisk != nil && isFile(r.onDisk(filePath(location))):
			consumer.Security[key] = r.onDisk(filePath(location))
		default:
			consumer.Security[key] = filePath(location)
		}
	}
}
