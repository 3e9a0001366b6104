package model

// ReportVersion is the format of the JSON report.
const ReportVersion = 1

// Report is the advisor's whole answer. Names in it have passed through Label.
type Report struct {
	Version int           `json:"version"`
	Groups  []GroupReport `json:"groups"`
}

// GroupReport is the answer for one group.
type GroupReport struct {
	Group  string   `json:"group"`
	Advice []Advice `json:"advice"`
}

// Severity ranks advice. Only warning and critical raise alerts.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Advice is one finding of one rule.
type Advice struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Set      Change   `json:"set,omitempty"`
}
