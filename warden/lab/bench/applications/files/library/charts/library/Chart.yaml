apiVersion: v2
name: library
description: Lends books
version: 2.6.0
