const a = require('./cycle_a');
exports.second = (text) => a.first(text);
