export { pageOf } from '#core/api/paging';
export { ErrorShape } from '#core/api/shapes';
