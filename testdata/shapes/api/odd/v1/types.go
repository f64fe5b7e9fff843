package v1

import (
	"encoding/json"
	"net"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/shapes/internal/hidden"
	other "example.com/shapes/other/shared"
	"example.com/shapes/shared"
)

// +genclient
// This prose follows the marker, and holds a `backquote`.
// +genclient:unheardOf
type Shapes struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Foreign    Foreign    `json:"foreign"`
	Containers Containers `json:"containers"`
	Inlined    *Inlined   `json:"inlined,omitempty"`
	Scalars    Scalars    `json:"scalars"`
	Unusual    *Unusual   `json:"unusual,omitempty"`
}

type Endpoint struct {
	Host string `json:"host"`
}

type Foreign struct {
	Template   corev1.PodTemplateSpec           `json:"template"`
	Env        []corev1.EnvVar                  `json:"env"`
	Strategy   *appsv1.DeploymentStrategy       `json:"strategy"`
	Claims     []corev1.PersistentVolumeClaim   `json:"claims"`
	NoClientGo authenticationv1.UserInfo        `json:"noClientGo"`
	Kind       metav1.GroupVersionKind          `json:"kind"`
	ThirdParty apiextensionsv1.ServiceReference `json:"thirdParty"`
	Shared     shared.Endpoint                  `json:"shared"`
	SameName   other.Endpoint                   `json:"sameName"`
	Own        Endpoint                         `json:"own"`
	Internal   hidden.Limits                    `json:"internal"`
}

type (
	Endpoints   []Endpoint
	EndpointMap map[string]Endpoint
	Alias       = shared.Endpoint
	Defined     shared.Endpoint
	Key         string
)

type Containers struct {
	Pointers     []*Endpoint                    `json:"pointers"`
	PointerMap   map[Key]*Endpoint              `json:"pointerMap"`
	SliceMap     map[string][]Endpoint          `json:"sliceMap"`
	MapMap       map[string]map[string]*Defined `json:"mapMap"`
	Grid         [][]corev1.EnvVar              `json:"grid"`
	Named        Endpoints                      `json:"named"`
	NamedMap     EndpointMap                    `json:"namedMap"`
	Optional     *[]Endpoint                    `json:"optional"`
	AlsoOptional *Endpoints                     `json:"alsoOptional"`
	Strings      []*string                      `json:"strings"`
	Aliases      []Alias                        `json:"aliases"`
}

type Inlined struct {
	Reference struct {
		corev1.LocalObjectReference `json:",inline"`
		Key                         string `json:"key"`
	} `json:"reference"`
	Sidecar  Sidecar  `json:"sidecar"`
	Pointer  Pointer  `json:"pointer"`
	Shadow   Shadow   `json:"shadow"`
	Template Template `json:"template"`
	Keyed    Keyed    `json:"keyed"`
}

type Sidecar struct {
	corev1.Container `json:",inline"`
	shared.Status
}

type Pointer struct {
	*Endpoint `json:",inline"`
	Weight    int32 `json:"weight"`
}

// Shadow has a key that hides an inlined one, and a Go name that another has too.
type Shadow struct {
	shared.Endpoint `json:",inline"`
	Name            []string `json:"name"`
	Port            string   `json:"portName"`
}

// Template has metadata, and is no kind.
type Template struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Helper            Helper `json:"helper"`
}

type Helper struct {
	ObjectMeta metav1.ObjectMeta `json:"metadata"`
}

// Unreached must not make the package look like an internal one.
type Unreached struct {
	ObjectMeta metav1.ObjectMeta
}

type Keyed struct {
	Pointer           `json:"pointer"`
	corev1.HTTPHeader `json:"header"`
	Key               `json:"key"`
}

type Scalars struct {
	Raw       runtime.RawExtension  `json:"raw"`
	JSON      *apiextensionsv1.JSON `json:"json"`
	Port      intstr.IntOrString    `json:"port"`
	Quantity  resource.Quantity     `json:"quantity"`
	Resources corev1.ResourceList   `json:"resources"`
	Time      *metav1.Time          `json:"time"`
	Times     []metav1.MicroTime    `json:"times"`
	Duration  metav1.Duration       `json:"duration"`
	Bytes     []byte                `json:"bytes"`
	Addresses []net.IP              `json:"addresses"`
	Ratio     float64               `json:"ratio"`
	// +kubebuilder:default="a`b"
	Quoted string `json:"quoted"`
}

// Unusual holds what no CRD can.
type Unusual struct {
	Huge     uint64           `json:"huge"`
	Pair     [2]Endpoint      `json:"pair"`
	Tree     Tree             `json:"tree"`
	Box      Box[int32]       `json:"box"`
	Boxes    Box[[]Endpoint]  `json:"boxes"`
	Custom   Custom           `json:"custom"`
	Maybe    Maybe[string]    `json:"maybe"`
	Empty    *Empty           `json:"empty"`
	Private  private          `json:"private"`
	Platform Settings_Windows `json:"platform"`
	URL      URL              `json:"url"`
	Url      Url              `json:"lowerURL"`
	Untagged string
	Ignored  func() `json:"-"`
	secret   chan int
}

type Tree struct {
	Children []Tree `json:"children,omitempty"`
	Next     *Tree  `json:"next,omitempty"`
}

type Box[T any] struct {
	Value T `json:"value"`
}

type Custom struct {
	Text string `json:"text"`
}

func (c Custom) MarshalJSON() ([]byte, error)     { return json.Marshal(c.Text) }
func (c *Custom) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.Text) }

type Maybe[T any] struct{ Value T }

func (m Maybe[T]) MarshalJSON() ([]byte, error)     { return json.Marshal(m.Value) }
func (m *Maybe[T]) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &m.Value) }

type Empty struct{}

type mode string

type private struct {
	Mode mode `json:"mode"`
}

type Settings_Windows struct {
	On bool `json:"on"`
}

type URL struct {
	A string `json:"a"`
}

type Url struct {
	B string `json:"b"`
}
