package trino

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// permit sets the privileges of the relation that readers will see next: the stored one, which a
// publication keeps, or the staged table that is to take the name. A new view has neither.
func (c *conn) permit(ctx context.Context, change engine.Permit) error {
	target := c.qualified(change.Target)
	stored, err := c.lookupPublished(ctx, target)
	if err != nil {
		return err
	}
	var holders []graph.Relation
	if stored != nil {
		holders = append(holders, target)
	}
	if c.open && (stored == nil || stored.IsView) {
		d := c.draftFor(target)
		if err := c.stage(ctx, d); err != nil {
			return c.withOwnNames(err)
		}
		if d.whole != nil {
			holders = append(holders, d.whole.Relation)
		}
	}
	for _, holder := range holders {
		if err := c.setPrivileges(ctx, holder, change.Grants.List); err != nil {
			message := diag.Wrap(change.Grants.Pos, c.withOwnNames(err))
			if strings.Contains(message.Text, "NOT_SUPPORTED") {
				return message.WithHint("this catalog keeps no privileges; remove grants, and set them in the cluster's access control")
			}
			return message
		}
	}
	return nil
}

// setPrivileges revokes first, so that a failure leaves nobody with more than they had or should have.
func (c *conn) setPrivileges(ctx context.Context, relation graph.Relation, wanted []graph.Grant) error {
	rows, err := c.ask(ctx, "select distinct lower(privilege_type), grantee, lower(grantee) = lower(current_user) from %s.information_schema.table_privileges where table_schema = %s and table_name = %s order by 1, 2",
		sqlscan.QuoteName(relation.Database), sqlscan.QuoteString(relation.Schema), sqlscan.QuoteString(relation.Name))
	if err != nil {
		return err
	}
	missing := slices.Clone(wanted)
	for _, row := range rows {
		privilege, grantee := text(row[0]), text(row[1])
		isHeld := func(g graph.Grant) bool { return g.Privilege == privilege && strings.EqualFold(g.Grantee, grantee) }
		covers := func(g graph.Grant) bool {
			return isHeld(g) || g.Privilege == "all privileges" && strings.EqualFold(g.Grantee, grantee)
		}
		if missing = slices.DeleteFunc(missing, isHeld); row[2] == true || slices.ContainsFunc(wanted, covers) {
			continue
		}
		if err := c.do(ctx, "revoke %s on %s from %s", privilege, relation.SQL(), sqlscan.QuoteName(grantee)); err != nil {
			return err
		}
	}
	for _, grant := range missing {
		if err := c.do(ctx, "grant %s on %s to %s", grant.Privilege, relation.SQL(), sqlscan.QuoteName(grant.Grantee)); err != nil {
			return err
		}
	}
	return nil
}
