package plan

import (
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/fusion"
)

// repeats lowers a plan's groups. A model's layers give groups that differ only in their buffers, and
// building IR is most of the time of planning, so each kind is lowered once.
type repeats struct {
	device *device.Device
	*fusion.Lowering
	known map[string]lowered
}

// lowered is what a template made of a group.
type lowered struct {
	buffers  []*fusion.Buffer // the group's, and then the template's own
	launches []fusion.Launch
}

func (r *repeats) lower(g *fusion.Group) error {
	var p pattern
	p.add(reflect.ValueOf(g))
	first, ok := r.known[string(p.key)]
	if !ok {
		buffers, launches := len(r.Buffers), len(r.Launches)
		err := r.device.Lower(g, r.Lowering)
		first = lowered{append(p.buffers, r.Buffers[buffers:]...), slices.Clone(r.Launches[launches:])}
		if !slices.ContainsFunc(first.launches, hasDescriptor) {
			r.known[string(p.key)] = first
		}
		return err
	}
	for _, like := range first.buffers[len(p.buffers):] {
		scratch := r.Scratch(like.DType, like.Len)
		scratch.Constant, p.buffers = like.Constant, append(p.buffers, scratch)
	}
	for _, launch := range first.launches {
		launch.Args = slices.Clone(launch.Args)
		for i, arg := range launch.Args {
			if arg.Buffer != nil {
				launch.Args[i].Buffer = p.buffers[slices.Index(first.buffers, arg.Buffer)]
			}
		}
		r.Launches = append(r.Launches, launch)
	}
	return nil
}

// hasDescriptor reports whether a launch has a descriptor, which may remember its buffer's address.
func hasDescriptor(launch fusion.Launch) bool {
	return slices.ContainsFunc(launch.Args, func(a fusion.Arg) bool { return a.Descriptor != nil })
}

// pattern is all of a group but which buffers it has. It goes by reflection, so that it misses no field.
type pattern struct {
	key     []byte
	buffers []*fusion.Buffer // in the order of their first use
}

func (p *pattern) number(n int) { p.key = binary.AppendVarint(p.key, int64(n)) }

func (p *pattern) flag(set bool) bool {
	if p.key = append(p.key, 0); set {
		p.key[len(p.key)-1] = 1
	}
	return set
}

func (p *pattern) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if p.flag(v.IsNil()) {
			return
		}
		buffer, ok := v.Interface().(*fusion.Buffer)
		if !ok {
			p.add(v.Elem())
			return
		}
		if p.number(slices.Index(p.buffers, buffer)); !slices.Contains(p.buffers, buffer) {
			anonymous := *buffer
			anonymous.ID, p.buffers = 0, append(p.buffers, buffer)
			p.add(reflect.ValueOf(anonymous))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			p.add(v.Field(i))
		}
	case reflect.Slice:
		p.flag(v.IsNil())
		p.number(v.Len())
		for i := range v.Len() {
			p.add(v.Index(i))
		}
	case reflect.Bool:
		p.flag(v.Bool())
	case reflect.Int:
		p.key = binary.AppendVarint(p.key, v.Int())
	default:
		p.key = binary.AppendUvarint(p.key, v.Uint())
	}
}
