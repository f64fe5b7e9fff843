package scaffolds

import (
	"errors"

	"github.com/spf13/afero"
)

func (a *API) describeParent(afero.Fs) error {
	if !a.Resource.HasAPI() {
		return errors.New("--ssa needs --resource")
	}
	return nil
}

func (a *API) explainStatus() {}
