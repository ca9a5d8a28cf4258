const express = require('express');
const { exec, execFile } = require('child_process');
const fs = require('fs');
const path = require('path');
const escape = require('escape-html');
const users = require('./lib/users');
const { isHost, looksFine } = require('./lib/checks');
const mystery = require('mystery');

const app = express();
const REPORTS = { daily: 'report --day', weekly: 'report --week' };
let lastCommand = 'true';

app.get('/users', async (req, res) => {
  res.json([await users.byName(req.query.name), await users.byId(req.query.id)]);
});

app.get('/ping', (req, res) => {
  const { host } = req.query;
  if (!isHost(host)) return res.sendStatus(400);
  exec('ping ' + host); // => safe refuted command injection
});

app.get('/trace', (req, res) => {
  const { host } = req.query; // => real supported command injection
  if (!looksFine(host)) return res.sendStatus(400);
  exec('traceroute ' + host); // => real supported command injection
});

app.get('/report', (req, res) => {
  exec(REPORTS[req.query.kind]); // => safe refuted command injection
});

app.get('/argument', (req, res) => {
  execFile('git', ['log', req.query.branch]); // => either cited command injection
});

app.get('/remember', (req, res) => {
  lastCommand = req.query.command;
});

app.get('/again', (req, res) => {
  exec(lastCommand); // => either cited command injection
});

app.get('/later', (req, res) => {
  let command = 'true';
  setTimeout(() => exec(command), 10); // => real supported command injection
  command = req.query.command;
});

app.get('/unknown', (req, res) => {
  exec(mystery.clean(req.query.command)); // => either cited command injection
});

app.get('/file', (req, res) => {
  // => real supported path traversal
  fs.readFile(path.join(__dirname, req.query.name), (error, data) => res.json(data));
});

app.get('/base', (req, res) => {
  fs.readFileSync(path.join(__dirname, path.basename(req.query.name))); // => safe refuted path traversal
});

app.get('/hello', (req, res) => {
  res.send('<p>' + escape(req.query.name) + '</p>'); // => safe refuted XSS
});

app.get('/script', (req, res) => {
  res.send('<script>go(' + escape(req.query.name) + ')</script>'); // => real supported XSS
});

app.get('/undone', (req, res) => {
  res.send(decodeURIComponent(escape(req.query.name))); // => real supported XSS
});

app.get('/wrong', (req, res) => {
  exec('echo ' + escape(req.query.name)); // => real supported command injection
});

app.get('/fetch', async (req, res) => {
  await fetch(req.query.url); // => real supported SSRF
});

app.get('/api', async (req, res) => {
  await fetch('https://api.example.com/items/' + req.query.id); // => either cited SSRF
});

app.post('/login', (req, res) => {
  req.db.collection('users').findOne({ name: req.body.name }); // => real supported NoSQL injection
});

app.post('/typed', (req, res) => {
  req.db.collection('users').findOne({ name: String(req.body.name) }); // => safe refuted NoSQL injection
});

app.get('/neighbour', (req, res) => {
  exec('uptime'); // => safe missed command injection
  exec(req.query.command);
});

app.delete('/any', (req, res) => {
  exec('remove ' + req.query.id); // => either cited missing authorization
});
