// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
