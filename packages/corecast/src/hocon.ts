export { Config, ConfigError, type Json, type Origin, parseFile, parseString } from '@corecast/hocon';
