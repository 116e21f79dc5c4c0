import { webpack as corecast } from 'corecast/plugin';

export default {
  output: 'standalone',
  outputFileTracingIncludes: { '/**': ['.next/server/**/corecast-*/**'] },
  webpack(config, { nextRuntime }) {
    if (nextRuntime === 'nodejs') config.plugins.push(corecast());
    return config;
  },
};
