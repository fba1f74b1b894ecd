package nn

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weft/weft/tensor"
)

// slot is a place in a model that holds a weight.
type slot struct {
	name  string
	param Param
}

// slotsOf lists a model's weights. It fails if a layer was built wrongly, or two weights have one name.
func slotsOf(model any) ([]slot, error) {
	if isNil(model) {
		return nil, fmt.Errorf("%w: the model is nil", tensor.ErrArgument)
	}
	var slots []slot
	var w walker
	named := map[string]bool{}
	w.visit = func(s slot) Param {
		if named[s.name] {
			w.errs = append(w.errs, fmt.Errorf("%w: two weights are named %q", tensor.ErrArgument, s.name))
		}
		named[s.name], slots = true, append(slots, s)
		return s.param
	}
	w.walkCopy("", reflect.ValueOf(model))
	return slots, errors.Join(w.errs...)
}

// update gives a model the weights that change returns by name, or leaves it alone if that fails.
func update(model any, change func([]slot) (map[string]Param, error)) error {
	slots, err := slotsOf(model)
	if err != nil {
		return err
	}
	if reflect.TypeOf(model).Kind() != reflect.Pointer {
		return fmt.Errorf("%w: the model must be a pointer, not a %T", tensor.ErrArgument, model)
	}
	params, err := change(slots)
	if err == nil {
		w := walker{visit: func(s slot) Param { return params[s.name] }}
		w.walk("", reflect.ValueOf(model))
	}
	return err
}

func isNil(x any) bool {
	v := reflect.ValueOf(x)
	return x == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

// walker finds the weights in a value, and replaces each by what visit returns. It writes only where
// that differs, so a model that is in use may be listed.
type walker struct {
	visit   func(slot) Param
	errs    []error
	path    []reflect.Value // the pointers, slices and maps being walked, to stop at a cycle
	changes int
}

// walk visits the weights in v, which is addressable or else a pointer.
func (w *walker) walk(name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		w.fields(name, v)
	case reflect.Array:
		w.elements(name, v)
	case reflect.Interface:
		if !v.IsNil() {
			if copied, changed := w.walkCopy(name, v.Elem()); changed {
				v.Set(copied)
			}
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		w.reference(name, v)
	}
}

// walkCopy is walk for a value that cannot be changed where it is.
func (w *walker) walkCopy(name string, v reflect.Value) (copied reflect.Value, changed bool) {
	copied, before := reflect.New(v.Type()).Elem(), w.changes
	copied.Set(v)
	w.walk(name, copied)
	return copied, w.changes != before
}

func (w *walker) reference(name string, v reflect.Value) {
	same := func(r reflect.Value) bool { return r.Type() == v.Type() && r.UnsafePointer() == v.UnsafePointer() }
	if v.IsNil() || slices.ContainsFunc(w.path, same) {
		return
	}
	w.path = append(w.path, v)
	defer func() { w.path = w.path[:len(w.path)-1] }()
	switch v.Kind() {
	case reflect.Pointer:
		w.walk(name, v.Elem())
	case reflect.Slice:
		w.elements(name, v)
	default:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			if value := v.MapIndex(key); value.IsValid() { // it is not for a NaN
				if copied, changed := w.walkCopy(join(name, fmt.Sprint(key)), value); changed {
					v.SetMapIndex(key, copied)
				}
			}
		}
	}
}

func (w *walker) elements(name string, v reflect.Value) {
	for i := range v.Len() {
		w.walk(join(name, strconv.Itoa(i)), v.Index(i))
	}
}

func (w *walker) fields(name string, v reflect.Value) {
	switch x := v.Addr().Interface().(type) {
	case *Param:
		if !x.absent() {
			if p := w.visit(slot{name, *x}); p != *x {
				*x, w.changes = p, w.changes+1
			}
		}
		return
	case *settings:
		if x.err != nil {
			w.errs = append(w.errs, fmt.Errorf("%s: %w", cmp.Or(name, "the model"), x.err))
		}
		return
	}
	for field, value := range v.Fields() {
		tag, tagged := field.Tag.Lookup("nn")
		switch {
		case tag == "-" || !field.IsExported() && !field.Anonymous:
			continue
		case !tagged && (!field.Anonymous || field.Type == reflect.TypeFor[Param]()):
			tag = snakeCase(field.Name)
		}
		// An embedded struct's fields may be exported though its type is not.
		w.walk(join(name, tag), reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem())
	}
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

// snakeCase turns RunningMean into running_mean, BN1 into bn1 and QKVProj into qkv_proj.
func snakeCase(name string) string {
	var out strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' &&
			(!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
