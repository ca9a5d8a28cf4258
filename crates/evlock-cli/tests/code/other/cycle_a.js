const b = require('./cycle_b');
exports.first = (text) => b.second(text);
exports.handle = (req, res) => eval(exports.first(req.query.text)); // => either cited code injection
