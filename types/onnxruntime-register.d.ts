// `npm run format` generates this file from src/.
