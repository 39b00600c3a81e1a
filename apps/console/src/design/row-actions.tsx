import type { ReactNode } from 'react';
import type { Column } from './table.tsx';
import './form-fields.css';

/** A table's last column, of buttons. A credential that may not use them gets no such column. */
export function actionsColumn<Item>(isAllowed: boolean, buttons: (item: Item) => ReactNode): Column<Item>[] {
  return isAllowed
    ? [{ header: '', className: 'end', cell: (item) => <div className="row row-actions">{buttons(item)}</div> }]
    : [];
}
