package hidden

type Level string

type Limits struct {
	Level Level `json:"level"`
}
