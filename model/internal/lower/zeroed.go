package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// zero has the host clear new data that the program expects to be zeros. The C library gets those from the
// kernel at no cost, but an allocator of pinned or managed memory promises none.
func (l *Lowerer) zero(d *data, e *traces.Event) (err error) {
	access := op.NewAccess(&traces.Access{Mode: traces.Write}, spans.Of(0, d.bytes))
	access.Range, err = d.holder.locate(&use{span: access.Span, writes: true, overwrites: true, access: &access, event: e})
	if err != nil {
		return err
	}
	return l.executor.Host(&op.Work{Name: "memset", Accesses: []op.Access{access}, Timing: &op.Timing{}})
}
