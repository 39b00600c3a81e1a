// The server provides "keelson" and "zod", so this runs without node_modules.
// For types in your editor: npm install --save-dev zod PATH/TO/keelson-VERSION.tgz
import { defineTool } from 'keelson';
import { z } from 'zod';

const ORDERS = new Map([
  ['A-1001', { status: 'shipped', arrives: 'Friday' }],
  ['A-1002', { status: 'packing', arrives: 'Monday' }],
]);

const orderStatus = defineTool({
  name: 'order_status',
  description: 'Where an order is, and when it arrives.',
  input: z.object({ orderId: z.string().describe('Such as A-1001') }),
  readOnly: true,
  execute: ({ orderId }) => {
    const order = ORDERS.get(orderId);
    if (!order) throw new Error(`There is no order ${orderId}.`);
    return order;
  },
});

export default { tools: [orderStatus] };
