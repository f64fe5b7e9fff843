package shared

type Endpoint struct {
	URL string `json:"url"`
}
