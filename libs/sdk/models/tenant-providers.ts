export { sealProvider } from '#models/tenant-provider';
