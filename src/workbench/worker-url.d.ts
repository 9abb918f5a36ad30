// Made by vite.config.js.
declare module "virtual:worker-url" {
  const url: string;
  export default url;
}
